"""Trains a network on half of scikit-learn's digits. Writes it as C, and the other half as digits.npz."""

import sys
from pathlib import Path

import numpy as np
from emlearn.net import c_generate_net_loadable
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

WHITE = 16  # the digits' largest pixel

folder = Path(sys.argv[1])
pixels, labels = load_digits(return_X_y=True)
x_train, x_test, y_train, y_test = train_test_split(pixels / WHITE, labels, test_size=0.5, random_state=0)
network = MLPClassifier((32, 16), solver="lbfgs", alpha=0.1, max_iter=1000, random_state=0).fit(
    x_train, y_train
)

activations = [network.activation] * (len(network.coefs_) - 1) + [network.out_activation_]
code = c_generate_net_loadable(activations, network.coefs_, network.intercepts_, prefix="network")
(folder / "network.h").write_text(code)
np.savez(folder / "digits.npz", x=x_test.astype(np.float32), y=y_test)
print(f"scikit-learn gets {network.score(x_test, y_test):.2%} of {len(y_test)} digits right.")
