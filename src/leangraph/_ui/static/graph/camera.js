// Which part of the scene the canvas shows.

const [CLOSEST, FARTHEST, CLOSEST_FIT] = [4, 0.02, 1.35];

export class Camera {
  width = 1;
  height = 1;
  // The point of the scene at the middle of the canvas, and pixels for each of its units.
  x = 0;
  y = 0;
  scale = 1;
  goal = null;
  /** Whether it still shows the whole graph, as the user has not moved it. */
  fitted = true;

  toScreen({ x, y }) {
    return {
      x: (x - this.x) * this.scale + this.width / 2,
      y: (y - this.y) * this.scale + this.height / 2,
    };
  }

  toScene({ x, y }) {
    return {
      x: (x - this.width / 2) / this.scale + this.x,
      y: (y - this.height / 2) / this.scale + this.y,
    };
  }

  sees(point, inset = 0) {
    const { x, y } = this.toScreen(point);
    return x > inset && y > inset && x < this.width - inset && y < this.height - inset;
  }

  pan(dx, dy) {
    this.x -= dx / this.scale;
    this.y -= dy / this.scale;
    this.goal = null;
    this.fitted = false;
  }

  /** Zoom, keeping what is under `at` in place. */
  zoom(factor, at = { x: this.width / 2, y: this.height / 2 }) {
    const held = this.toScene(at);
    this.scale = Math.min(CLOSEST, Math.max(FARTHEST, this.scale * factor));
    const moved = this.toScreen(held);
    this.pan(at.x - moved.x, at.y - moved.y);
  }

  /** Head for a view of `box` that leaves these margins, in pixels, free. */
  frame(box, { side, top, bottom }) {
    const scale = Math.min(
      CLOSEST_FIT,
      Math.max(this.width - 2 * side, 80) / (box.right - box.left),
      Math.max(this.height - top - bottom, 80) / (box.bottom - box.top),
    );
    const y = (box.top + box.bottom) / 2 + (bottom - top) / 2 / scale;
    this.goal = { x: (box.left + box.right) / 2, y, scale };
  }

  /** Go a share of the way to the goal, and say whether there is more to go. */
  glide(share) {
    const { goal } = this;
    if (!goal) return false;
    const left = Math.hypot(goal.x - this.x, goal.y - this.y) * this.scale;
    const arrived = share === 1 || (left < 0.5 && Math.abs(goal.scale / this.scale - 1) < 0.002);
    for (const key of ["x", "y", "scale"])
      this[key] += (goal[key] - this[key]) * (arrived ? 1 : share);
    if (arrived) this.goal = null;
    return !arrived;
  }
}
