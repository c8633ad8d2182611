"""Run the encoder in TensorRT, ONNX Runtime or PyTorch, and export a model for a robot."""
