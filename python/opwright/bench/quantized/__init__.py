"""`opwright bench --quantized`: quantised models beside llama.cpp and ONNX Runtime."""
