"""What the service and the client agree on."""

import re
import struct

TOKEN = re.compile(r"[!-~]+")  # printable ASCII without spaces, which fits a header

# The 16 bytes that may precede an image on a stream.
MAGIC = b"MIEN"
HEADER = struct.Struct("<4sId")  # the magic, a frame id and a capture time
