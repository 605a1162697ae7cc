"""Writes the example's ONNX model, as your own exporter would. model/ holds its import:

    python3 examples/camera/make_model.py edges.onnx
    loomtile-import edges.onnx --embed --out examples/camera/model

Only model.hpp and weights.hpp are kept there.
"""

import sys

import onnx.parser

# The slope of the brightness rightwards, leftwards, downwards and upwards, summed over those.
EDGES = """
<ir_version: 8, opset_import: ["": 17]>
edges (float[1, 3, 192, 320] image) => (float[1, 1, 96, 160] strength)
<
  float[1, 3, 1, 1] luma = {0.299, 0.587, 0.114},
  float[4, 1, 3, 3] sobel = {
    -1, 0, 1, -2, 0, 2, -1, 0, 1,
    1, 0, -1, 2, 0, -2, 1, 0, -1,
    -1, -2, -1, 0, 0, 0, 1, 2, 1,
    1, 2, 1, 0, 0, 0, -1, -2, -1
  },
  float[1, 4, 1, 1] gains = {0.25, 0.25, 0.25, 0.25}
>
{
  grey = Conv(image, luma)
  slopes = Conv<pads = [1, 1, 1, 1]>(grey, sobel)
  rising = Relu(slopes)
  steepest = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(rising)
  strength = Conv(steepest, gains)
}
"""

if __name__ == "__main__":
    onnx.save(onnx.parser.parse_model(EDGES), sys.argv[1])
