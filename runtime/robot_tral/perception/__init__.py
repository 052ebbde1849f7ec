"""From a frame to detections: detect, embed and track."""
