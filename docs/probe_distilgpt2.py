"""Fine-tune distilgpt2 briefly on Python's language reference, with a probe in the loop."""

import sys
from pydoc_data.topics import topics

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import gensmooth

NAME, FOLDER = "distilbert/distilgpt2", sys.argv[1]
STEPS, EVERY, TOKENS = 120, 4, 64

torch.manual_seed(0)
model = AutoModelForCausalLM.from_pretrained(NAME).train()
words = " ".join(" ".join(topics.values()).split())
tokens = AutoTokenizer.from_pretrained(NAME)(words, return_tensors="pt", verbose=False).input_ids[0]
passages = tokens.unfold(0, TOKENS, TOKENS)
passages = passages[torch.randperm(len(passages))]
held_out, batches = passages[:2], passages[2:].split(4)
optimiser = torch.optim.AdamW(model.parameters(), lr=5e-5)


def loss(batch=held_out):
    return model(batch, labels=batch).loss


probe = gensmooth.Probe(model.parameters(), loss, log=f"{FOLDER}/points.csv")
for step, batch in enumerate(batches[:STEPS]):
    if step % EVERY == 0:
        model.eval()  # Without dropout.
        print(step, probe.measure(step=step), flush=True)
        model.train()
    optimiser.zero_grad()
    loss(batch).backward()
    optimiser.step()

print(probe)
probe.save(FOLDER)
