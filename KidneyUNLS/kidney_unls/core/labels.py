"""The names that every interface shares. Light to import."""

RIGHT, LEFT, TRANSPLANT = 1, 2, 3
NOT_LABELLED = 255
KEYS = {RIGHT: "right", LEFT: "left", TRANSPLANT: "transplant"}
NAMES = {RIGHT: "Right kidney", LEFT: "Left kidney", TRANSPLANT: "Transplant kidney"}
COLOURS = {RIGHT: (240, 120, 30), LEFT: (60, 170, 240), TRANSPLANT: (40, 200, 140)}
KIDNEY_CHOICES = ("auto", "native", "transplant", "both")  # what the patient is known to have
RESEARCH_ONLY = "For research only. Not a medical device."

# SNOMED CT codes, as (value, meaning). A transplant is a kidney without a side.
CATEGORY_CODE = ("123037004", "Anatomical Structure")
KIDNEY_CODE = ("64033007", "Kidney")
SIDE_CODES = {RIGHT: ("24028007", "Right"), LEFT: ("7771000", "Left")}


def terminology(label: int) -> str:
    """The label as a Slicer terminology entry."""
    codes = (CATEGORY_CODE, KIDNEY_CODE, SIDE_CODES.get(label))
    parts = "~".join("SCT^{}^{}".format(*code) if code else "^^" for code in codes)
    return (
        f"Segmentation category and type - 3D Slicer General Anatomy list~{parts}"
        "~Anatomic codes - DICOM master list~^^~^^"
    )
