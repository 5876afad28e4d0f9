"""Writes DICOM exams for tests and benchmarks. An image's brightness tells which frame it is."""

import numpy as np
import pydicom
from pydicom import uid

from kidney_unls.io.dicom.pixels import save

CORONAL, AXIAL = (1, 0, 0, 0, 0, -1), (1, 0, 0, 0, 1, 0)
STRAY = 40  # the mark of frames that must not be read
_GROUPS = {
    "PlanePositionSequence": ["ImagePositionPatient"],
    "PlaneOrientationSequence": ["ImageOrientationPatient"],
    "PixelMeasuresSequence": ["PixelSpacing", "SliceThickness"],
    "MRTimingAndRelatedParametersSequence": ["FlipAngle", "RepetitionTime"],
    "MREchoSequence": ["EffectiveEchoTime"],
    "MRImageFrameTypeSequence": ["FrameType"],
    "FrameContentSequence": ["FrameAcquisitionDateTime", "TemporalPositionIndex"],
}


def marked(mark, slices=3, size=16):
    """A frame that `marks` recognises, also after resampling."""
    return np.full((slices, size, size), 2000 + 10 * mark, np.uint16)


def marks(series):
    return [round(frame.mean() / 10) - 200 for frame in series.pixels]


def clock(seconds):
    return f"{int(seconds // 3600 % 24):02}{int(seconds // 60 % 60):02}{seconds % 60:09.6f}"


class Exam:
    def __init__(self, folder, start_s=9 * 3600):
        self.folder, self.start_s, self._files = folder, start_s, 0

    def add(self, number, name, frames, *, slices=3, enhanced=False, **changes):
        """A series. `frames` gives each frame's time by its mark. Returns the files."""
        volumes = [marked(mark, slices) for mark in frames]
        images = self.images(number, name, volumes, list(frames.values()), **changes)
        return self.write([as_enhanced(images)] if enhanced else images)

    def images(self, number, name, volumes, times, *, plane=CORONAL, shift=(0, 0, 0), **changes):
        """Each change is a keyword or `private`. Its value may be None, or depend on the frame."""
        made = []
        for frame, (volume, seconds) in enumerate(zip(volumes, times, strict=True)):
            own = {key: one(frame) if callable(one) else one for key, one in changes.items()}
            private = own.pop("private", {})
            across, down = np.reshape(plane(frame) if callable(plane) else plane, (2, 3))
            centre = np.add((5, 30, -10), shift(frame) if callable(shift) else shift)
            for k, pixels in enumerate(volume):
                offsets = (np.array([k, 0, 0]) - (np.array(volume.shape) - 1) / 2) * (6, 4, 4)
                position = centre + offsets @ [np.cross(across, down), down, across]
                attributes = {
                    "SOPClassUID": uid.MRImageStorage,
                    "SOPInstanceUID": uid.generate_uid(),
                    "Modality": "MR",
                    "Manufacturer": "Siemens Healthineers",
                    "PatientName": "Roe^Jane",
                    "PatientID": "4711",
                    "StudyDate": "20240229",
                    "StudyInstanceUID": "1.2.3",
                    "FrameOfReferenceUID": "1.2.3.0",
                    "SeriesInstanceUID": f"1.2.3.{number}",
                    "SeriesNumber": number,
                    "SeriesDescription": name,
                    "InstanceNumber": len(made) + 1,
                    "AcquisitionNumber": frame + 1,
                    "AcquisitionTime": None if seconds is None else clock(self.start_s + seconds),
                    "ImageType": ["ORIGINAL", "PRIMARY", "M"],
                    "EchoTime": 1.3,
                    "RepetitionTime": 4,
                    "FlipAngle": 15,
                    "MagneticFieldStrength": 3,
                    "ImagePositionPatient": position.round(4).tolist(),
                    "ImageOrientationPatient": np.round([*across, *down], 6).tolist(),
                    "PixelSpacing": [4, 4],
                    "SliceThickness": 6,
                    "Rows": pixels.shape[0],
                    "Columns": pixels.shape[1],
                    "SamplesPerPixel": 1,
                    "PhotometricInterpretation": "MONOCHROME2",
                    "BitsAllocated": 16,
                    "BitsStored": 12,
                    "HighBit": 11,
                    "PixelRepresentation": 0,
                    **own,
                }
                image = pydicom.Dataset()
                image.update({key: one for key, one in attributes.items() if one is not None})
                image.add_new("PixelData", "OW", pixels.astype("<u2").tobytes())
                for tag, (vr, value) in private.items():
                    image.add_new(tag, vr, value)
                made.append(image)
        return made

    def write(self, images, syntax=uid.ExplicitVRLittleEndian):
        """Under names in no useful order, as an archive does."""
        self.folder.mkdir(parents=True, exist_ok=True)
        files = []
        for image in images:
            self._files += 1
            files.append(self.folder / f"{self._files * 7919 % 100_003:08X}")
            save(image, files[-1], syntax)
        return files


def as_enhanced(images):
    """One multi-frame object in place of the images."""
    per_frame = []
    for image in images:
        image.FrameType, image.EffectiveEchoTime = image.ImageType, float(image.EchoTime)
        image.FrameAcquisitionDateTime = image.StudyDate + image.AcquisitionTime
        image.TemporalPositionIndex = int(image.AcquisitionNumber)
        per_frame.append(groups := pydicom.Dataset())
        for sequence, names in _GROUPS.items():
            item = pydicom.Dataset()
            for name in names:
                item.add(image.pop(name))
            setattr(groups, sequence, [item])
    whole = images[0]
    del whole.AcquisitionTime, whole.EchoTime
    whole.SOPClassUID, whole.NumberOfFrames = uid.EnhancedMRImageStorage, len(images)
    whole.PerFrameFunctionalGroupsSequence = per_frame
    whole.PixelData = b"".join(image.PixelData for image in images)
    return whole
