"""A real embedding model behind /v1/embeddings, on loopback. The first use downloads 90 MB."""

from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager

import numpy as np
from aiohttp import web
from aiohttp.test_utils import TestServer
from huggingface_hub import hf_hub_download
from onnxruntime import InferenceSession, SessionOptions
from tokenizers import Tokenizer, Truncation

MODEL = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 256


@asynccontextmanager
async def embedder() -> AsyncGenerator[str]:
    """Yields its base URL."""
    options = SessionOptions()
    options.intra_op_num_threads = 1
    session = InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"), options)
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=MAX_TOKENS)
    encode = tokenizer.compile().encode

    def embed(text: str) -> object:
        ids = np.array([encode(text).ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return session.run(None, inputs)[0][0].mean(axis=0).tolist()

    async def answer(request: web.Request) -> web.Response:
        data = [{"index": at, "embedding": embed(text)} for at, text in enumerate((await request.json())["input"])]
        return web.json_response({"data": data})

    app = web.Application()
    app.router.add_post("/v1/embeddings", answer)
    async with TestServer(app) as server:
        yield str(server.make_url("/v1"))
