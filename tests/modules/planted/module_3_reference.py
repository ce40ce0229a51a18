def reference(centred, gain, bias):
    return centred * gain + (0 if bias is None else bias)
