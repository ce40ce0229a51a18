"""Classifies photographs in eager torch, through the backend, and with classify.c."""

from pathlib import Path

import torch
from transformers import AutoModelForImageClassification
from transformers.models.convnext.image_processing_pil_convnext import ConvNextImageProcessorPil

import opwright
from examples.export import programs
from examples.resnet import photographs, pipelines

MODEL = "microsoft/resnet-50"
LIMIT = 1e-4  # of the largest logit


@torch.no_grad()
def agrees(source: str, folder: Path) -> bool:
    model = AutoModelForImageClassification.from_pretrained(source).float().eval()
    settings = pipelines.Settings.of(ConvNextImageProcessorPil.from_pretrained(source))
    paths = photographs.samples()
    pixels = pipelines.with_opwright(list(map(photographs.decode, paths)), settings)
    images = torch.from_numpy(pixels).split(1)

    opwright.export_c(model, images[0], folder, name="resnet")
    printed = programs.run(*programs.build(folder, "resnet", "classify"), given=pixels.tobytes())
    compiled = torch.compile(model, backend="opwright", fullgraph=True, options={"fallback": False})
    results = {
        "backend": torch.cat([compiled(image).logits for image in images]),
        "C": torch.frombuffer(bytearray(printed), dtype=torch.float32).view(len(images), -1),
    }

    wanted = torch.cat([model(image).logits for image in images])
    for path, best in zip(paths, results["C"].argmax(1).tolist(), strict=True):
        print(f"  {path.name}: {model.config.id2label[best].partition(',')[0]}")
    verdicts = []
    for way, logits in results.items():
        error = ((logits - wanted).abs().max() / wanted.abs().max()).item()
        verdicts.append(error <= LIMIT and torch.equal(logits.argmax(1), wanted.argmax(1)))
        verdict = "eager's classes" if verdicts[-1] else "DIFFERENT from eager"
        print(f"  {way}: {verdict}; the logits differ by {error:.1e} of the largest")
    return all(verdicts)
