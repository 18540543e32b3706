sources += files('tfg-order-ops.c', 'tfg-reduce-gradients.c', 'tfg-reduce-ops.c')
