"""Runs the mouth network on both halves of the mouth, and names its outputs."""

# The model file's rows, for one half. {own} is the side that it shows.
LEVEL_NAMES = ("AU10", "AU12", "AU14", "AU15", "AU20", "AU28")
SHAPE_NAMES = (
    *("mouthDimple{own}", "mouthFrown{own}", "mouthLowerDown{own}", "mouthPress{own}", "mouthSmile{own}"),
    *("mouthStretch{own}", "mouthUpperUp{own}", "cheekPuff", "jaw{own}", "jaw{other}", "mouth{own}", "mouth{other}"),
    *("jawForward", "jawOpen", "mouthClose", "mouthFunnel", "mouthPucker", "mouthRollLower", "mouthRollUpper"),
    *("mouthShrugLower", "mouthShrugUpper"),
)
SIDES = ("Right", "Left")  # of the person, on the image's left and right
SHAPES = [[name.format(own=own, other=other) for name in SHAPE_NAMES] for own, other in (SIDES, SIDES[::-1])]
