"""TensorRT 10.3 to 11.x, through Polygraphy. Nothing here imports either until it is used."""
