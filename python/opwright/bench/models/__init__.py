"""`opwright bench --models`: whole models, beside eager, Inductor and ONNX Runtime."""
