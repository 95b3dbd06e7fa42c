// The canvas as a window on a drawing: panning, zooming and pointing.

/** @import { Camera, Scene } from "./paint.js" */
import { byId, visible } from "./dom.js";
import { paint } from "./paint.js";

const margin = 24;
/** Room for the controls. */
const foot = 24;
const maxScale = 2.5;

export class Viewport {
  #canvas = /** @type {HTMLCanvasElement} */ (byId("canvas"));
  /** @type {Scene | undefined} */
  #scene;
  /** @type {Camera} */
  #camera = { x: 0, y: 0, scale: 1 };
  /** Until someone moves it, the camera follows the sizes of the canvas and the drawing. */
  #fitted = true;
  #due = false;
  /** @type {Map<number, {x: number, y: number}>} */
  #pointers = new Map();
  #travel = 0;

  /** @param {(id: string | undefined) => void} pick Takes the task that was clicked, if any. */
  constructor(pick) {
    const canvas = this.#canvas;
    new ResizeObserver(() => this.repaint()).observe(canvas);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.repaint());
    canvas.addEventListener("pointerdown", (e) => {
      if (e.button !== 0) return;
      canvas.setPointerCapture(e.pointerId);
      this.#pointers.set(e.pointerId, { x: e.offsetX, y: e.offsetY });
      this.#travel = 0;
    });
    canvas.addEventListener("pointermove", (e) => this.#move(e));
    canvas.addEventListener("lostpointercapture", (e) => this.#pointers.delete(e.pointerId));
    canvas.addEventListener("pointerup", (e) => this.#pointers.delete(e.pointerId));
    canvas.addEventListener("click", (e) => this.#dragged() || pick(this.#taskAt(e)));
    canvas.addEventListener(
      "wheel",
      (e) => {
        e.preventDefault();
        const pixels = e.deltaY * (e.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
        this.#zoom(Math.exp(-pixels * (e.ctrlKey ? 0.01 : 0.002)), e.offsetX, e.offsetY); // a pinch comes with Ctrl
      },
      { passive: false },
    );

    const [zoomIn, zoomOut, fit] = [() => this.#zoom(1.5), () => this.#zoom(1 / 1.5), () => this.fit()];
    byId("zoom-in").addEventListener("click", zoomIn);
    byId("zoom-out").addEventListener("click", zoomOut);
    byId("fit").addEventListener("click", fit);
    /** @type {Record<string, (() => void) | undefined>} */
    const keys = {
      "+": zoomIn,
      "=": zoomIn,
      "-": zoomOut,
      0: fit,
      ArrowLeft: () => this.#pan(80, 0),
      ArrowRight: () => this.#pan(-80, 0),
      ArrowUp: () => this.#pan(0, 80),
      ArrowDown: () => this.#pan(0, -80),
    };
    canvas.addEventListener("keydown", (e) => {
      const action = keys[e.key];
      if (!action || e.ctrlKey || e.metaKey || e.altKey) return;
      e.preventDefault();
      action();
    });
  }

  /** @param {Scene | undefined} scene It may be changed later, followed by repaint. */
  show(scene) {
    this.#scene = scene;
    this.repaint();
  }

  fit() {
    this.#fitted = true;
    this.repaint();
  }

  /** Brings the selected box near enough to be read, unless the whole drawing is. */
  reveal() {
    const box = this.#scene?.drawing.boxes[this.#scene.selected];
    if (!box || (this.#fitted && this.#whole().scale > 0.5)) return;
    const scale = Math.max(this.#camera.scale, 0.9);
    this.#look({
      scale,
      x: this.#canvas.clientWidth / 2 - box.x * scale,
      y: this.#canvas.clientHeight / 2 - box.y * scale,
    });
  }

  repaint() {
    if (this.#due) return;
    this.#due = true;
    requestAnimationFrame(() => {
      this.#due = false;
      const canvas = this.#canvas;
      canvas.width = canvas.clientWidth * devicePixelRatio; // which also clears it
      canvas.height = canvas.clientHeight * devicePixelRatio;
      if (this.#fitted) this.#camera = this.#whole();
      const context = canvas.getContext("2d");
      if (context && this.#scene) paint(context, this.#scene, this.#camera);
    });
  }

  /** The camera that shows all, or the top of a drawing so deep that it would be a thread. */
  #whole() {
    const { width, height } = this.#scene?.drawing ?? { width: 1, height: 1 };
    const [across, down] = [this.#canvas.clientWidth, this.#canvas.clientHeight - foot];
    const [byWidth, byHeight] = [Math.max(1, across - 2 * margin) / width, Math.max(1, down - 2 * margin) / height];
    const scale = Math.min(1.15, byWidth, byHeight < 0.3 && width * byHeight < 200 ? 1 : byHeight);
    return { scale, x: (across - width * scale) / 2, y: Math.max(margin, (down - height * scale) / 2) };
  }

  /** @param {Camera} camera */
  #look(camera) {
    this.#camera = camera;
    this.#fitted = false;
    this.repaint();
  }

  /** @param {number} dx @param {number} dy */
  #pan(dx, dy) {
    const { x, y, scale } = this.#camera;
    this.#look({ x: x + dx, y: y + dy, scale });
  }

  /** Keeps one point still. @param {number} factor */
  #zoom(factor, atX = this.#canvas.clientWidth / 2, atY = this.#canvas.clientHeight / 2) {
    const { x, y, scale: was } = this.#camera;
    const scale = Math.min(maxScale, Math.max(Math.min(0.05, this.#whole().scale), was * factor));
    this.#look({ scale, x: atX - ((atX - x) * scale) / was, y: atY - ((atY - y) * scale) / was });
  }

  #dragged() {
    return this.#travel > 4;
  }

  /** @param {PointerEvent} e */
  #move(e) {
    const from = this.#pointers.get(e.pointerId);
    if (!from) {
      const task = this.#taskAt(e);
      this.#canvas.style.cursor = task ? "pointer" : "";
      this.#canvas.title = visible(task ?? "");
      return;
    }
    const to = { x: e.offsetX, y: e.offsetY };
    const other = [...this.#pointers.values()].find((p) => p !== from);
    this.#pointers.set(e.pointerId, to);
    this.#travel += Math.hypot(to.x - from.x, to.y - from.y);
    if (other) {
      const reach = (/** @type {typeof to} */ p) => Math.hypot(p.x - other.x, p.y - other.y) || 1;
      this.#zoom(reach(to) / reach(from), other.x, other.y);
    } else if (this.#dragged()) {
      this.#pan(to.x - from.x, to.y - from.y);
    }
  }

  /** @param {MouseEvent} e */
  #taskAt(e) {
    if (!this.#scene) return undefined;
    const { drawing, ids } = this.#scene;
    const { x, y, scale } = this.#camera;
    const [atX, atY] = [(e.offsetX - x) / scale, (e.offsetY - y) / scale];
    const slack = 4;
    return ids[
      drawing.boxes.findIndex(
        (b) => Math.abs(b.x - atX) <= b.width / 2 + slack && Math.abs(b.y - atY) <= drawing.box_height / 2 + slack,
      )
    ];
  }
}
