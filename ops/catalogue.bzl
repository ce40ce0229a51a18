"""The operators that Opwright ships, each with its line for the release notes."""

CATALOGUE = {
    "add": "Adds two tensors with broadcasting, in every dtype, and in place as add_, with its gradients.",
    "attention": "Tiled attention with causal and other masks and grouped heads, with its gradients.",
    "conv2d": "Strided, dilated, grouped and depthwise convolution in either memory format, with its gradients.",
    "cross_entropy": "Cross-entropy loss with no temporary the size of the logits, with its gradient.",
    "gelu": "The GELU activation, exact or by tanh, also in place, with its gradient.",
    "layer_norm": "Layer normalisation over the last dimension, with its gradients.",
    "log_softmax": "The logarithm of softmax along any dimension, with its gradient.",
    "matmul": "Matrix products of strided, transposed and batched operands, with their gradients.",
    "resize": "Resizes images to the same pixels as Pillow and OpenCV.",
    "rms_norm": "Root-mean-square normalisation in one pass over memory, with its gradients.",
    "rope": "Rotary position embedding in one pass, with its gradients.",
    "softmax": "Softmax along any dimension, with its gradient.",
    "swiglu": "The gated activation silu(gate) * up in one pass, with its gradients.",
}
