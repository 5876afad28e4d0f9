cmake_minimum_required(VERSION 3.20.6...3.28.0 FATAL_ERROR)

project(KidneyUNLS)

# The project has no public address yet. Set this, and the same in ExtensionDescription.s4ext and
# KidneyUNLS.json, before submitting it to the extension catalogue.
set(repository "https://example.org/KidneyUNLS")

set(EXTENSION_HOMEPAGE "${repository}")
set(EXTENSION_CATEGORY "Segmentation")
set(EXTENSION_CONTRIBUTORS "The KidneyUNLS contributors")
set(EXTENSION_DESCRIPTION "Kidney outlines and function from DCE-MRI. For research only.")
set(EXTENSION_ICONURL "${repository}/raw/main/Resources/icon.png")
set(EXTENSION_SCREENSHOTURLS "${repository}/raw/main/Resources/panel.png")
set(EXTENSION_DEPENDS "NA")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(KidneyUNLS)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
