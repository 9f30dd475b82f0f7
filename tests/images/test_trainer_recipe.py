"""The manual's recipe for Hugging Face's Trainer runs as it stands, on a tiny model."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import waum

PAGE = (Path(__file__).parents[2] / "docs" / "recorder.md").read_text("utf-8")
(RECIPE,) = [code for code in re.findall(r"```python\n(.*?)```", PAGE, re.S) if "Trainer" in code]
N_TASKS = 12


def tiny_bert():
    """A tokenizer that has a word for each task, and a classifier with random weights."""
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import BertConfig, BertForSequenceClassification, PreTrainedTokenizerFast

    words = [f"w{n}" for n in range(N_TASKS)] + ["pad"]
    splitter = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "pad"))
    splitter.pre_tokenizer = pre_tokenizers.Whitespace()
    sizes = {"hidden_size": 8, "intermediate_size": 8, "initializer_range": 1.0}
    config = BertConfig(num_hidden_layers=1, num_attention_heads=1, num_labels=3, **sizes)
    config.vocab_size = len(words)
    torch.manual_seed(0)
    model = BertForSequenceClassification(config)
    return PreTrainedTokenizerFast(tokenizer_object=splitter, pad_token="pad"), model


@pytest.mark.filterwarnings("error::waum.WaumWarning", "ignore:.*pin_memory")
def test_it_records_each_training_visit_and_no_evaluation(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ids = [f"text{n}" for n in range(N_TASKS)]
    texts = [f"w{n} " * (1 + n % 4) for n in range(N_TASKS)]
    answers = np.random.default_rng(0).integers(3, size=(N_TASKS, 3))
    votes = waum.Votes.from_matrix(pd.DataFrame(answers, ids).sort_index())
    tokenizer, model = tiny_bert()
    visits = [[] for _ in ids]

    def watch(module, arguments, inputs, outputs):
        if module.training:  # a text's first word is its task's number
            softmax = outputs.logits.detach().softmax(dim=1).cpu().numpy()
            for task, row in zip(inputs["input_ids"][:, 0], softmax, strict=True):
                visits[task].append(row)

    model.register_forward_hook(watch, with_kwargs=True)
    given = {"votes": votes, "ids": ids, "texts": texts, "tokenizer": tokenizer, "model": model}
    exec(RECIPE, names := {"waum": waum, **given})
    names["trainer"].evaluate([{**tokenizer("w3"), "label": 1}])
    names["trainer"].evaluate(names["examples"])

    assert [len(own) for own in visits] == [3 * 5] * N_TASKS
    softmax = np.array(visits)
    margins = softmax - np.sort(softmax)[..., [-2]]
    expected = np.take_along_axis(margins.mean(axis=1), answers, axis=1).ravel()
    assert names["scores"].votes.task_ids.tolist() == ids
    assert np.allclose(names["recorder"].scores().aum, expected, atol=1e-5)
