"""Prints the CPU seconds of a certificate for two students with 8 parameters, under a weight decay of 0.01."""

import time

import numpy as np
import popgrad

NAMES = ("Relu", "Erf", "Gelu", "Tanh", "Softplus", "Sigmoid", "Silu")


def seconds(name: str) -> float:
    teacher = popgrad.Network(3 * np.eye(2), top=[1, -2], biases=[0.3, -0.2])
    bare = popgrad.NetworkLandscape(teacher, getattr(popgrad, name)(), popgrad.Trained(top=True, biases=True))
    landscape = popgrad.with_weight_decay(bare, 0.01)
    end = popgrad.descend(landscape, bare.parameters(teacher), method=popgrad.TrustRegion())
    start = time.process_time()
    proof = popgrad.certify(landscape, end.point)
    if proof.verdict == popgrad.Verdict.undecided:
        raise RuntimeError(f"{name} is undecided: {proof.reason}")
    return time.process_time() - start


if __name__ == "__main__":
    print("| " + " | ".join(f"`{name}`" for name in NAMES) + " |\n|" + "--:|" * len(NAMES))
    print("| " + " | ".join(f"{seconds(name):.2g}" for name in NAMES) + " |")
