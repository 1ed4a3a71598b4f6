"""Images, video files, cameras and streams in; grey pixels out."""
