"""AP50 of stock OWL-ViT, by text and image-guided: python benchmarks/owlvit_alone.py DATA [SET...]

It is the transformers model in FP32, with NMS within each class. The image-guided mode is given
the three largest labelled boxes of each class from the pool, and the mean of their queries. They
are given in two ways: as crops, which transformers takes, and as boxes in their scenes, as in the
OWL-ViT paper.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from transformers import OwlViTForObjectDetection, OwlViTProcessor

from robot_tral.boxes import areas, iou
from robot_tral.evaluation import load_dataset, metrics
from robot_tral.imaging import read_picture
from robot_tral.tasks.names import spoken
from scene_folds import SETS

CHECKPOINT = "google/owlvit-base-patch32"
EXAMPLES = 3
NMS_IOU = 0.5
QUERY_IOU = 0.65  # The paper's, between a labelled box and those that may stand for it.
BOXES_EACH = 100  # For a class in a frame, before NMS.


class Owl:
    def __init__(self):
        self.processor = OwlViTProcessor.from_pretrained(CHECKPOINT)
        self.model = OwlViTForObjectDetection.from_pretrained(CHECKPOINT).eval()

    def patches(self, picture):
        """Returns the (1, patches, width) features, and the same as a map."""
        pixels = self.processor(images=picture, return_tensors="pt").pixel_values
        feature_map = self.model.image_embedder(pixels)[0]
        return feature_map.flatten(1, 2), feature_map

    def text_query(self, name):
        tokens = self.processor(text=[f"a photo of a {spoken(name)}"], return_tensors="pt")
        return self.model.owlvit.text_projection(self.model.owlvit.text_model(**tokens)[1])[0]

    def crop_query(self, picture, box):
        return self.model.embed_image_query(*self.patches(picture.crop(box)))[0].flatten()

    def box_query(self, picture, box):
        """Of the boxes that overlap `box` well, returns the embedding least like all others."""
        features, feature_map = self.patches(picture)
        overlap = iou(self.boxes(picture, features, feature_map), np.array([box]))[:, 0]
        embeddings = self.model.class_predictor(features)[1][0]
        near = embeddings[overlap >= min(QUERY_IOU, overlap.max())]
        return near[(near @ embeddings.mean(dim=0)).argmin()]

    def boxes(self, picture, features, feature_map):
        centres, sizes = np.hsplit(self.model.box_predictor(features, feature_map)[0].numpy(), 2)
        return np.hstack([centres - sizes / 2, centres + sizes / 2]) * (picture.size * 2)

    def detect(self, picture, queries):
        """Returns (patches, 4) boxes in pixels, and (patches, queries) logits."""
        features, feature_map = self.patches(picture)
        boxes = self.boxes(picture, features, feature_map)
        return boxes, self.model.class_predictor(features, queries[None])[0][0].numpy()


def mean_query(query, pool, name):
    own = [(item, label.box) for item in pool for label in item.labels if label.name == name]
    order = np.argsort(-areas(np.array([box for _, box in own])))[:EXAMPLES]
    queries = [query(read_picture(own[row][0].picture), own[row][1]) for row in order]
    return torch.nn.functional.normalize(torch.stack(queries)).mean(dim=0)


def average_precision(test, detected, column, name):
    found = []
    for item, (boxes, logits) in zip(test, detected, strict=True):
        kept = []
        for row in np.argsort(-logits[:, column])[:BOXES_EACH]:
            if not (iou(boxes[[row]], boxes[kept]) > NMS_IOU).any():
                kept.append(row)
        found += [(logits[row, column], item.name, boxes[row]) for row in kept]
    found.sort(key=lambda each: -each[0])
    labelled = {i.name: np.array([it.box for it in i.labels if it.name == name]) for i in test}
    is_right = metrics.match_boxes([each[1:] for each in found], labelled)
    return metrics.average_precision(is_right, sum(map(len, labelled.values())))


@torch.inference_mode()
def main(data, sets):
    owl = Owl()
    for title in sets:
        dataset = load_dataset(data / title)
        names = [name for task in dataset.tasks for name in task]
        by_text = [owl.text_query(name) for name in names]
        ways = (owl.crop_query, owl.box_query)
        by_image = [mean_query(way, dataset.pool, name) for way in ways for name in names]
        queries = torch.stack(by_text + by_image)
        detected = [owl.detect(read_picture(item.picture), queries) for item in dataset.test]
        scores = [average_precision(dataset.test, detected, *pair) for pair in enumerate(names * 3)]
        text, crops, boxes = np.reshape(scores, (3, -1)).mean(axis=1)
        print(
            f"{title}: by text {text:.3f}, by crops {crops:.3f}, by boxes {boxes:.3f}", flush=True
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or SETS)
