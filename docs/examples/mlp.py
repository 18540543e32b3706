import fashion
from tensorflow_g import Tfg


class Perceptron:
    """Trains a 784-256-128-10 perceptron on Fashion-MNIST."""

    batch_size = 128
    epochs = 10

    def __init__(self) -> None:
        shapes = [(256, 784), (128, 256), (10, 128)]
        self.layers = [fashion.new_layer(*shape) for shape in shapes]

    def __call__(self, images: Tfg.NDArray) -> Tfg.NDArray:
        x = images.reshape(-1, 784)
        for weight, bias in self.layers[:-1]:
            x = Tfg.fully_connected(x, weight, bias, activation="relu")
        return Tfg.fully_connected(x, *self.layers[-1])


if __name__ == "__main__":
    fashion.main(Perceptron)
