import fashion
from tensorflow_g import Tfg


class ConvolutionalNetwork:
    """Trains two pooled 3×3 convolutions and a hidden layer of 128 on Fashion-MNIST."""

    batch_size = 64
    epochs = 2

    def __init__(self) -> None:
        shapes = [(32, 3, 3, 1), (64, 3, 3, 32), (128, 7 * 7 * 64), (10, 128)]
        self.layers = [fashion.new_layer(*shape) for shape in shapes]

    def __call__(self, images: Tfg.NDArray) -> Tfg.NDArray:
        x = images.reshape(-1, 28, 28, 1)
        for weight, bias in self.layers[:2]:
            x = Tfg.convolution(x, weight, bias, padding=1, layout="channels_last")
            x = Tfg.max_pool(x, kernel=2, layout="channels_last", activation="relu")
        x = Tfg.fully_connected(x.reshape(-1, 7 * 7 * 64), *self.layers[2], activation="relu")
        return Tfg.fully_connected(x, *self.layers[3])


if __name__ == "__main__":
    fashion.main(ConvolutionalNetwork)
