"""Values in a TotalSegmentator ``total`` label map (version 2)."""

LUNGS = list(range(10, 15))
TRACHEA = 16
BOWEL = [6, 18, 19, 20]
VERTEBRAE = list(range(25, 51))
VESSELS = list(range(51, 69))
OTHER_BONES = [*range(69, 79), 91, 116]
SPINAL_CORD = 79
RIBS = list(range(92, 116))
CARTILAGE = 117


def thoracic_vertebra(number: int) -> int:
    return 44 - number
