"""What every stage builds on: array types, snapshots, the version, ONNX inference and the files of the models."""
