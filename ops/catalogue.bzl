"""The operators that Opwright ships, each with its line for the release notes."""

CATALOGUE = {
    "add": "Adds two tensors with broadcasting, in every dtype, and in place as add_.",
    "log_softmax": "The logarithm of softmax along any dimension, with its gradient.",
    "resize": "Resizes images to the same pixels as Pillow and OpenCV.",
    "rms_norm": "Root-mean-square normalisation in one pass over memory, with its gradients.",
    "softmax": "Softmax along any dimension, with its gradient.",
}
