"""ONNX graphs: reading and running them, and copying their layers and trees."""
