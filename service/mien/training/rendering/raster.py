"""Draws textured, lit triangles. There is no OpenGL on a training server."""

import math

import numpy as np

from mien.detection.kernel import Array, compiled


@compiled
def vertex_normals(vertices: Array, triangles: Array, welded: Array) -> Array:
    """Smooth unit normals. `welded` names one vertex for each position, which closes the texture's seams."""
    sums = np.zeros(vertices.shape, np.float32)
    for t in range(len(triangles)):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        for axis in range(3):
            i, j = (axis + 1) % 3, (axis + 2) % 3
            cross = (vertices[b, i] - vertices[a, i]) * (vertices[c, j] - vertices[a, j])
            cross -= (vertices[b, j] - vertices[a, j]) * (vertices[c, i] - vertices[a, i])
            for vertex in (a, b, c):
                sums[welded[vertex], axis] += cross
    normals = np.empty_like(sums)
    for v in range(len(vertices)):
        x, y, z = sums[welded[v], 0], sums[welded[v], 1], sums[welded[v], 2]
        length = math.sqrt(x * x + y * y + z * z) + 1e-12
        normals[v, 0], normals[v, 1], normals[v, 2] = x / length, y / length, z / length
    return normals


@compiled
def draw(vertices: Array, triangles: Array, texture: Array, colours: Array, depths: Array) -> None:
    """A vertex is x and y in pixels, depth, u, v, diffuse light and specular light."""
    height, width = depths.shape
    for t in range(len(triangles)):
        a, b, c = vertices[triangles[t, 0]], vertices[triangles[t, 1]], vertices[triangles[t, 2]]
        area = (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
        if abs(area) < 1e-9:
            continue
        left, right = max(math.ceil(min(a[0], b[0], c[0])), 0), min(math.floor(max(a[0], b[0], c[0])), width - 1)
        top, bottom = max(math.ceil(min(a[1], b[1], c[1])), 0), min(math.floor(max(a[1], b[1], c[1])), height - 1)
        for y in range(top, bottom + 1):
            for x in range(left, right + 1):
                wb = ((x - a[0]) * (c[1] - a[1]) - (y - a[1]) * (c[0] - a[0])) / area
                wc = ((b[0] - a[0]) * (y - a[1]) - (b[1] - a[1]) * (x - a[0])) / area
                wa = 1 - wb - wc
                depth = wa * a[2] + wb * b[2] + wc * c[2]
                if min(wa, wb, wc) < -1e-5 or depth >= depths[y, x]:
                    continue
                depths[y, x] = depth
                column = int((wa * a[3] + wb * b[3] + wc * c[3]) % 1 * texture.shape[1]) % texture.shape[1]
                row = int((wa * a[4] + wb * b[4] + wc * c[4]) % 1 * texture.shape[0]) % texture.shape[0]
                diffuse, specular = wa * a[5] + wb * b[5] + wc * c[5], wa * a[6] + wb * b[6] + wc * c[6]
                for channel in range(3):
                    colours[y, x, channel] = min(texture[row, column, channel] * diffuse + specular, 255)
