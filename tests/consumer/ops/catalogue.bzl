"""The operators of this workspace, each with its release note."""

CATALOGUE = {
    "rms_norm": "Root-mean-square normalisation whose weight is an offset from one, with its gradient.",
}
