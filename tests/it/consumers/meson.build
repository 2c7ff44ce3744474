project('use', 'c')
executable('use', 'smoke.c', dependencies: dependency('demo'))
