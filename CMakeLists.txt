cmake_minimum_required(VERSION 3.20.6...3.28.0 FATAL_ERROR)

project(KidneyUNLS)

# example.org stands in for the public address that the project does not have yet, here and in
# ExtensionDescription.s4ext and KidneyUNLS.json. The catalogue's checker reads these lines as
# text, so they hold no variables, and it wants a repository whose name starts with "Slicer".
set(EXTENSION_HOMEPAGE "https://example.org/SlicerKidneyUNLS")
set(EXTENSION_CATEGORY "Segmentation")
set(EXTENSION_CONTRIBUTORS "The KidneyUNLS contributors")
set(EXTENSION_DESCRIPTION "Kidney outlines and function from DCE-MRI. For research only.")
set(EXTENSION_ICONURL "https://example.org/SlicerKidneyUNLS/raw/main/Resources/icon.png")
set(EXTENSION_SCREENSHOTURLS "https://example.org/SlicerKidneyUNLS/raw/main/Resources/panel.png")
set(EXTENSION_DEPENDS "NA")
set(EXTENSION_LICENSE_FILE "${CMAKE_CURRENT_SOURCE_DIR}/LICENSE")
set(EXTENSION_README_FILE "${CMAKE_CURRENT_SOURCE_DIR}/README.md")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(KidneyUNLS)

install(FILES LICENSE NOTICE
  DESTINATION ${Slicer_INSTALL_SHARE_DIR}/${PROJECT_NAME} COMPONENT RuntimeLibraries
  )

# The manual and its pictures lie beside the module's folder, as here: its help links to them.
file(COPY docs Resources DESTINATION ${CMAKE_BINARY_DIR}/${Slicer_QTSCRIPTEDMODULES_LIB_DIR}/..)
get_filename_component(beside_the_module ${Slicer_INSTALL_QTSCRIPTEDMODULES_LIB_DIR} DIRECTORY)
install(DIRECTORY docs Resources DESTINATION ${beside_the_module} COMPONENT RuntimeLibraries)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
