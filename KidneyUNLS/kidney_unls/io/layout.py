"""The names of the files in a results folder. Light to import."""

from ..function.quantities import MAPS

SUMMARY, REPORT = "summary.json", "report.html"
LABELS, PICTURE, CURVES = "labels.nii.gz", "outlines.png", "curves.csv"
COMPARTMENTS, ENHANCEMENT = "compartments.nii.gz", "enhancement.nii.gz"
KEY_FRAME, EXCRETION = "key_frame.nii.gz", "excretion.nii.gz"
ARTERIAL_SLICE = "arterial_slice.nii.gz"
REVIEW = "review.npz"  # the panel's, and never replaced with the results
MAP_FILES = {key: f"{key}.nii.gz" for key in MAPS}
# What is written on request, by the name that --save takes. A sub-folder ends in a slash.
DICOM_EXTRAS = {"dicom-seg": "dicom_seg/", "dicom-sr": "dicom_sr/", "dicom-maps": "dicom_maps/"}
EXTRAS = DICOM_EXTRAS | {
    "motion-corrected": "motion_corrected.nii.gz",
    "probability": "probability.nii.gz",
    "series": "input_series.nii.gz",
}
