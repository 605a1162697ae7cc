"""The image pipelines in OpenCV: on bytes where it can, with every image allocated beforehand.

Each function gives the ways to write its pipeline. The first one's pixels are the expected ones.
"""

from collections.abc import Callable, Iterator

import cv2
import numpy as np

Way = Callable[[], np.ndarray]


def resize(frame: np.ndarray) -> Iterator[Way]:
    small, result = np.empty((240, 320, 3), np.uint8), np.empty((3, 240, 320), np.float32)
    planes = np.empty(result.shape, np.uint8)
    in_bytes, in_floats = planes.reshape(-1, 320), result.reshape(-1, 320)
    table = (np.arange(256, dtype=np.float32) - 127) / 128

    def shrink() -> np.ndarray:
        cv2.resize(frame, (320, 240), small, interpolation=cv2.INTER_LINEAR)
        cv2.split(small, list(planes))
        return in_bytes

    yield lambda: cv2.LUT(shrink(), table, in_floats).reshape(result.shape)
    yield lambda: cv2.addWeighted(shrink(), 1 / 128, in_bytes, 0, -127 / 128, in_floats, cv2.CV_32F)
    yield lambda: cv2.dnn.blobFromImage(frame, 1 / 128, (320, 240), (127, 127, 127))


def unsharp(image: np.ndarray) -> Iterator[Way]:
    blurred, result = np.empty_like(image), np.empty_like(image)
    taps = cv2.getGaussianKernel(7, 1.5, cv2.CV_32F)

    def sharpen(blur: np.ndarray) -> np.ndarray:
        return np.asarray(cv2.addWeighted(image, 1.5, blur, -0.5, 0, result))

    yield lambda: sharpen(cv2.GaussianBlur(image, (7, 7), 1.5, blurred))
    yield lambda: sharpen(cv2.sepFilter2D(image, -1, taps, taps, blurred))


def sobel(image: np.ndarray) -> Iterator[Way]:
    dx, dy, length = (np.empty(image.shape, np.float32) for _ in range(3))
    short_dx, short_dy = (np.empty(image.shape, np.int16) for _ in range(2))
    result, edge = np.empty_like(image), cv2.BORDER_REPLICATE

    def in_floats() -> np.ndarray:
        cv2.Sobel(image, cv2.CV_32F, 1, 0, dx, borderType=edge)
        cv2.Sobel(image, cv2.CV_32F, 0, 1, dy, borderType=edge)
        return np.asarray(cv2.convertScaleAbs(cv2.magnitude(dx, dy, length), result))

    def both_at_once() -> np.ndarray:
        cv2.spatialGradient(image, short_dx, short_dy, borderType=edge)
        dx[...], dy[...] = short_dx, short_dy
        return np.asarray(cv2.convertScaleAbs(cv2.magnitude(dx, dy, length), result))

    yield in_floats
    yield both_at_once


def dilate(image: np.ndarray) -> Iterator[Way]:
    result, square = np.empty_like(image), np.ones((3, 3), np.uint8)
    yield lambda: cv2.dilate(image, square, result)


PIPELINES = {
    "resize": resize,
    "unsharp": unsharp,
    "unsharp_rgb": unsharp,
    "sobel": sobel,
    "dilate": dilate,
}


def ways(name: str, image: np.ndarray) -> list[Way]:
    cv2.setNumThreads(1)
    return list(PIPELINES[name](image))
