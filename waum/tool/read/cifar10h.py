from waum.datasets.cifar10 import CLASSES as CLASSES
