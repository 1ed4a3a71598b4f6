"""Settings for a process of our own. The library leaves those of its host alone."""

import cv2


def set_up_process() -> None:
    cv2.setNumThreads(1)  # Its pool costs more than it saves on pictures this small.
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # A damaged image gets an error of our own.
