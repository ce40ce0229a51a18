"""What threshold's reference and peers share."""


def opencv_flags(mode: str, method: str) -> int:
    import cv2

    names = [mode] if method == "fixed" else [mode, method]
    return sum(getattr(cv2, f"THRESH_{name.upper()}") for name in names)
