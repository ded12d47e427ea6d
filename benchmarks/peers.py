"""Frozen ImageNet networks: the peers of the benchmarks, and the teacher of the bundled encoder."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch.nn import functional

from benchmarks.big_slide import DATA
from napari_ovarian import open_slide
from napari_ovarian.parallel import cores

CACHE = Path(__file__).parents[1] / "build" / "peers"
PEERS = {
    "ResNet-18": "timm/resnet18.a1_in1k",
    "ResNet-18 in int8": "timm/resnet18.a1_in1k",
    "ResNet-50": "timm/resnet50.a1_in1k",
    "DINOv2-small": "facebook/dinov2-small",
}
MIDDLE_BLOCKS = "DINOv2-small, blocks 4, 6 and 8"


class ResNet(torch.nn.Module):
    """A ResNet cut after its third stage, which returns the maps of stages 1 to 3."""

    def __init__(self, repository):
        super().__init__()
        self.weights = load_file(hf_hub_download(repository, "model.safetensors"))

    def convolve(self, x, conv, norm, stride=1):
        w = self.weights
        gain = w[f"{norm}.weight"] / (w[f"{norm}.running_var"] + 1e-5).sqrt()
        bias = w[f"{norm}.bias"] - gain * w[f"{norm}.running_mean"]
        kernel = w[f"{conv}.weight"] * gain[:, None, None, None]
        return functional.conv2d(x, kernel, bias, stride, w[f"{conv}.weight"].shape[-1] // 2)

    def block(self, x, name, stride):
        strides = (1, stride, 1) if f"{name}.conv3.weight" in self.weights else (stride, 1)
        y = x
        for i, step in enumerate(strides, 1):
            y = self.convolve(y.relu() if i > 1 else y, f"{name}.conv{i}", f"{name}.bn{i}", step)
        if f"{name}.downsample.0.weight" in self.weights:
            x = self.convolve(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return (x + y).relu()

    def forward(self, x):
        x = functional.max_pool2d(self.convolve(x, "conv1", "bn1", 2).relu(), 3, 2, 1)
        maps = []
        for stage in (1, 2, 3):
            for index in range(6):
                if f"layer{stage}.{index}.conv1.weight" in self.weights:
                    x = self.block(x, f"layer{stage}.{index}", 2 if stage > 1 and not index else 1)
            maps.append(x)
        return maps


def standardised(images):
    """uint8 (n, height, width, 3) as ImageNet networks take it."""
    mean, spread = torch.tensor([123.7, 116.3, 103.5]), torch.tensor([58.4, 57.1, 57.4])
    return ((images.float() - mean) / spread).permute(0, 3, 1, 2)


class Features(torch.nn.Module):
    """uint8 images to one vector each."""

    def __init__(self, name):
        super().__init__()
        self.middle = name == MIDDLE_BLOCKS
        if name.startswith("ResNet"):
            self.network = ResNet(PEERS[name])
        else:
            from transformers import AutoModel

            self.network = AutoModel.from_pretrained(PEERS["DINOv2-small"])

    def forward(self, images):
        x = standardised(images)
        if isinstance(self.network, ResNet):
            return self.network(x)[-1].mean((2, 3))
        x = functional.interpolate(
            x, [round(int(side) / 14) * 14 for side in x.shape[2:]], mode="bilinear"
        )
        if self.middle:
            blocks = self.network(x, output_hidden_states=True).hidden_states
            return torch.cat([blocks[number][:, 1:].mean(1) for number in (4, 6, 8)], 1)
        tokens = self.network(x).last_hidden_state
        return torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1)


def peer(name, size, threads=None):
    """A function from uint8 images (n, size, size, 3) to vectors, run by ONNX Runtime."""
    path = CACHE / f"{name}-{size}.onnx"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        example = torch.zeros(2, size, size, 3, dtype=torch.uint8)
        torch.onnx.export(
            Features(name).eval(),
            (example,),
            path,
            input_names=["images"],
            dynamic_axes={"images": {0: "n"}},
            dynamo=False,
        )
        if name.endswith("int8"):
            _quantise(path, size)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or cores()
    session = onnxruntime.InferenceSession(path, options)
    return lambda images: session.run(None, {"images": np.ascontiguousarray(images)})[0]


def _quantise(path, size):
    """In place, with the ranges that the skin slide brings out, since nothing is tested on it."""
    from onnxruntime.quantization import QuantType, quant_pre_process, quantize_static

    with open_slide(DATA / "slides" / "CMU-1-Small-Region.svs") as slide:
        places = [(mpp, round(y / mpp), round(500 / mpp)) for mpp in (0.5, 2) for y in (400, 900)]
        tiles = [slide.read_at(*place, size, size)[0] for place in places]
    batches = iter([{"images": np.stack(tiles)}])
    quant_pre_process(path, path)
    quantize_static(
        path,
        path,
        SimpleNamespace(get_next=lambda: next(batches, None)),
        op_types_to_quantize=["Conv", "Add", "Relu", "MaxPool"],
        per_channel=True,
        activation_type=QuantType.QUInt8,
    )
