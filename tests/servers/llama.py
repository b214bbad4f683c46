"""llama.cpp's server with a small instruction-tuned model, converted here to its GGUF format."""

import json
import os
import subprocess
import sys
import urllib.request
from contextlib import contextmanager

from servers import launch

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
KEY = "test"


@contextmanager
def serving():
    """Yield the URL of its OpenAI-compatible API."""
    server, port = launch.conda("llama.cpp") / "bin" / "llama-server", launch.free_port()
    base = f"http://{launch.HOST}:{port}"
    options = ["--host", launch.HOST, "--port", port, "--api-key", KEY, "--offline", "--no-ui"]
    command = [server, "--model", _model(), "-c", 2048, "-np", 1, "-t", 1, *options]
    with launch.running(command, lambda: urllib.request.urlopen(f"{base}/health").close()):
        yield f"{base}/v1"


def _model():
    path = launch.INSTALLS / "smollm2.gguf"
    if not path.exists():
        packages = ["--with", "huggingface_hub", "--with", "gguf"]
        run = [
            sys.executable,
            "-m",
            "uv",
            "run",
            "--quiet",
            "--no-project",
            "--isolated",
            *packages,
        ]
        quiet = {
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "PYTHONPATH": os.path.dirname(os.path.dirname(__file__)),
        }
        draft = path.with_suffix(".draft")
        subprocess.run(
            [*run, "python", "-m", "servers.llama", draft], check=True, env=os.environ | quiet
        )
        draft.replace(path)
    return path


def _convert(target):
    from pathlib import Path

    import gguf
    from huggingface_hub import snapshot_download

    wanted = ["config.json", "tokenizer*.json", "merges.txt", "model.safetensors"]
    folder = Path(snapshot_download(MODEL, allow_patterns=wanted))
    config, tokenizer = (
        json.loads((folder / f"{n}.json").read_bytes()) for n in ("config", "tokenizer")
    )
    writer = gguf.GGUFWriter(target, "llama")
    settings = {
        writer.add_block_count: "num_hidden_layers",
        writer.add_head_count: "num_attention_heads",
        writer.add_head_count_kv: "num_key_value_heads",
        writer.add_context_length: "max_position_embeddings",
        writer.add_embedding_length: "hidden_size",
        writer.add_feed_forward_length: "intermediate_size",
        writer.add_rope_freq_base: "rope_theta",
        writer.add_layer_norm_rms_eps: "rms_norm_eps",
    }
    for add, key in settings.items():
        add(config[key])

    numbers = tokenizer["model"]["vocab"]
    tokens = sorted(numbers, key=numbers.get)
    control = {each["content"] for each in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    kinds = gguf.TokenType
    writer.add_token_types([kinds.CONTROL if each in control else kinds.NORMAL for each in tokens])
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, weights in _tensors(folder / "model.safetensors"):
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp wants the two halves of each rotary head interleaved.
            halves = weights.reshape(count, 2, -1, weights.shape[1])
            weights = halves.transpose(0, 2, 1, 3).reshape(weights.shape)
        stored = weights.astype("float16" if weights.ndim > 1 else "float32")
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _tensors(path):
    """A bfloat16, which NumPy lacks, is the upper half of a float32."""
    import numpy as np

    with path.open("rb") as file:
        index = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        data = np.fromfile(file, "<u2")
    index.pop("__metadata__", None)
    for name, entry in index.items():
        start, end = (offset // 2 for offset in entry["data_offsets"])
        yield name, (data[start:end].astype("<u4") << 16).view("<f4").reshape(entry["shape"])


if __name__ == "__main__":
    _convert(sys.argv[1])
