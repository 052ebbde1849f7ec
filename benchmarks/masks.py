"""The masks' accuracy and time, against transformers: python benchmarks/masks.py LOOK_ALIKES

The robot looks for all of the set's names, after importing its pool. Each report that overlaps a
labelled box by an IoU of 0.5 is scored against that object's mask. Both models get the same boxes
at 512 pixels, in turn, and their times include resizing the picture and the masks.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from robot_tral import Memory, Robot
from robot_tral.boxes import iou


def from_run_lengths(rle):
    flat = np.repeat(np.arange(len(rle["counts"])) % 2 == 1, rle["counts"])
    return flat.reshape(rle["size"][::-1]).T


def labelled_masks(folder):
    """Returns the boxes and the masks of each test picture, by its file name."""
    coco = json.loads((folder / "test.json").read_text())
    names, labelled = {image["id"]: image["file_name"] for image in coco["images"]}, {}
    for each in (each for each in coco["annotations"] if "segmentation" in each):
        x, y, width, height = each["bbox"]
        pair = (x, y, x + width, y + height), each["segmentation"]
        labelled.setdefault(names[each["image_id"]], []).append(pair)
    return labelled


def mask_ious(labels, boxes, masks):
    overlaps = iou(np.reshape(boxes, (-1, 4)), np.array([box for box, _ in labels]))
    for mask, row in zip(masks, overlaps, strict=True):
        if row.max() >= 0.5:
            true = from_run_lengths(labels[row.argmax()][1])
            yield (mask & true).sum() / (mask | true).sum()


def stock_segmenter():
    import torch

    from robot_tral_export.recipes import load_recipes
    from robot_tral_export.sam import stock_sam

    model, processor = stock_sam(load_recipes(None)["segmenter"].source)

    @torch.inference_mode()
    def masks(picture, boxes):
        prompts = torch.tensor([boxes]) * 512 / torch.tensor(picture.size * 2)
        pixels = processor(picture, return_tensors="pt").pixel_values
        logits = model(pixels, input_boxes=prompts, multimask_output=False).pred_masks
        return processor.post_process_masks(logits, [picture.size[::-1]])[0][:, 0].numpy()

    return masks


def main(folder):
    labelled, stock = labelled_masks(folder), stock_segmenter()
    scores, seconds, counts = {"ours": [], "stock": []}, {"ours": [], "stock": []}, []
    with tempfile.TemporaryDirectory() as memory, Robot(memory=memory) as robot:
        with Memory(memory) as opened:
            opened.merge(folder)
        for result in robot.find(source=folder / "test"):
            boxes = [found.box for found in result.objects]
            counts.append(len(boxes))
            for name in scores if boxes else ():
                time.sleep(0.1)  # So that the other's threads have stopped spinning.
                started = time.perf_counter()
                if name == "ours":
                    masks = [found.mask for found in robot.with_masks(result).objects]
                else:
                    masks = stock(result.picture, boxes)
                seconds[name].append(time.perf_counter() - started)
                scores[name] += mask_ious(labelled[Path(result.frame).name], boxes, masks)
    for name, own in scores.items():
        print(f"{name}: IoU {np.mean(own):.3f} on {len(own)}, {np.median(seconds[name]):.3f} s")
    ratio = np.median(np.divide(seconds["ours"], seconds["stock"]))
    print(f"Time over the stock model's: {ratio:.2f}, with {np.mean(counts):.1f} boxes a picture")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
