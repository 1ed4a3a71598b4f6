"""MediaPipe in a process of its own: the teacher in training and the peer in benchmarks."""
