"""Prints results of three libraries that follow the machine or the clock unless they are pinned."""

import hashlib

import cv2
import gymnasium
import numpy as np
from sklearn.cluster import KMeans


def show(name, *arrays):
    print(name, hashlib.sha256(b"".join(np.asarray(x).tobytes() for x in arrays)).hexdigest())


world = gymnasium.make("CartPole-v1")
show("gymnasium", world.reset()[0], [world.action_space.sample() for _ in range(64)])

numbers = np.random.default_rng(1)
image = numbers.random((97, 131, 3), np.float32)
resized = cv2.resize(image, (200, 50), interpolation=cv2.INTER_CUBIC)
show("OpenCV", resized, cv2.GaussianBlur(image, (7, 7), 1.3), cv2.exp(image))

points = numbers.random((4000, 8), np.float32)
show("scikit-learn", KMeans(4, max_iter=5, random_state=0).fit(points).cluster_centers_)
