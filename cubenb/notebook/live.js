// Brings views to life. The page decides nothing: it reports what was touched, and Python sends new HTML.
//
//   data-act="name"     a control. It sends its value, or that of the [data-value] inside it that was chosen
//   data-hover          on a control: pointing at a value chooses it
//   data-xy             on a control: it sends where it was clicked, as fractions of its width and height
//   data-part="field"   the controls inside belong to the view in that field
//   data-link="a b"     pointing here lights whatever shares a key with it, in the same [data-links]
//   data-keys="columns" arrow keys move among the [data-value] or [data-link] elements inside
//   data-copy           a button that copies the [data-copied] lines of its [data-links]

// Each widget loads this module anew, but an element can be defined only once in a page.
const hosts = (globalThis.cubenbHosts ??= new Map());
const FIELDS = "input, select";
const USER_ATTRIBUTES = new Set(["open", "tabindex"]);

/** Make `old` like `next` in place, so that focus, scrolling and a drag in progress survive. */
function morph(old, next) {
  const olds = [...old.childNodes];
  const nexts = [...next.childNodes];
  olds.slice(nexts.length).forEach((node) => node.remove());
  nexts.forEach((node, i) => {
    const twin = olds[i];
    if (!twin) old.append(node);
    else if (twin.nodeName !== node.nodeName) twin.replaceWith(node);
    else if (twin.isEqualNode(node)) return;
    else if (node.nodeType !== Node.ELEMENT_NODE) twin.nodeValue = node.nodeValue;
    else morphElement(twin, node);
  });
}

function morphElement(old, next) {
  for (const name of old.getAttributeNames()) {
    if (!next.hasAttribute(name) && !USER_ATTRIBUTES.has(name)) old.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (old.getAttribute(name) !== value && name !== "open") old.setAttribute(name, value);
  }
  const value = next.value;
  morph(old, next);
  if (old.matches(FIELDS) && !old.matches("[type=range]:focus")) old.value = value;
}

/** Scroll the pane that holds an element, and not the notebook, until the element shows. */
function reveal(element) {
  const pane = element.closest(".cnb-scroll");
  if (!pane || !element.offsetParent) return;
  const [inner, outer] = [element.getBoundingClientRect(), pane.getBoundingClientRect()];
  if (inner.top < outer.top || inner.bottom > outer.bottom) {
    pane.scrollTop += inner.top - outer.top - outer.height / 3;
  }
}

class CubenbView extends HTMLElement {
  waiting = [];
  busy = false;

  constructor() {
    super();
    this.addEventListener("click", ({ target, clientX, clientY }) => this.choose(target, clientX, clientY));
    this.addEventListener("pointerover", ({ target }) => this.point(target));
    this.addEventListener("focusin", ({ target }) => this.point(target));
    this.addEventListener("pointerleave", () => this.light(null, "cnb-lit"));
    this.addEventListener("input", ({ target }) => target.type === "range" && this.send(target, target.value, true));
    this.addEventListener("change", ({ target }) => target.type !== "range" && this.send(target, target.value));
    this.addEventListener("keydown", (event) => this.press(event));
  }

  connectedCallback() {
    this.wake();
  }

  get address() {
    return this.dataset.address ?? "";
  }

  get host() {
    return hosts.get(this.address.split("/")[0]);
  }

  wake() {
    this.toggleAttribute("data-live", Boolean(this.host?.channel.comm_live));
    this.toggleAttribute("data-replaced", hosts.has(this.dataset.standsInFor));
    // Without this, JupyterLab takes arrow keys and letters as commands for the notebook.
    this.dataset.lmSuppressShortcuts = "true";
  }

  draw(html) {
    const next = document.createElement("template");
    next.innerHTML = html;
    morph(this, next.content);
    this.querySelectorAll("[data-reveal]").forEach(reveal);
  }

  /** Queue an action. One that only says where something now is `supersedes` the last of its name. */
  send(control, value, supersedes = false) {
    let name = control.dataset.act;
    if (!name || !this.hasAttribute("data-live")) return;
    for (let at = control; (at = at.parentElement.closest("[data-part]")); ) name = `${at.dataset.part}.${name}`;
    if (supersedes && this.waiting.at(-1)?.[0] === name) this.waiting.pop();
    this.waiting.push([name, String(value)]);
    this.flush();
  }

  flush() {
    if (this.busy || !this.waiting.length) return;
    this.busy = true;
    this.host.asking.set(this.address, this);
    this.host.channel.send({ address: this.address, actions: this.waiting.splice(0) });
  }

  receive({ html, gone }) {
    this.busy = false;
    if (gone) return this.removeAttribute("data-live");
    if (html !== undefined) this.draw(html);
    this.flush();
  }

  choose(target, x, y) {
    if (target.closest("[data-copy]")) return this.copy(target.closest("[data-copy]"));
    const link = target.closest("[data-link]");
    if (link) {
      const lit = this.light(link.classList.contains("cnb-pinned") ? null : link, "cnb-pinned");
      const elsewhere = lit.filter((other) => other.closest(".cnb-scroll") !== link.closest(".cnb-scroll"));
      elsewhere.reverse().forEach(reveal);
    }
    const control = target.closest("[data-act]");
    if (!control || control.matches(FIELDS)) return;
    if ("xy" in control.dataset) {
      const box = control.getBoundingClientRect();
      const across = x === undefined ? [0.5, 0.5] : [(x - box.left) / box.width, (y - box.top) / box.height];
      return this.send(control, across.join(" "));
    }
    const chosen = target.closest("[data-value]");
    if (chosen) this.send(control, chosen.dataset.value);
  }

  point(target) {
    this.light(target.closest("[data-link]"), "cnb-lit");
    const chosen = target.closest("[data-hover] [data-value]");
    if (chosen) this.send(chosen.closest("[data-hover]"), chosen.dataset.value, true);
  }

  /** Move a class to the elements linked to `link`, and return them. */
  light(link, mark) {
    this.querySelectorAll(`.${mark}`).forEach((element) => element.classList.remove(mark));
    if (!link) return [];
    const key = CSS.escape(link.dataset.link.split(" ")[0]);
    const lit = [...(link.closest("[data-links]") ?? this).querySelectorAll(`[data-link~=${key}]`)];
    lit.forEach((element) => element.classList.add(mark));
    return lit;
  }

  press(event) {
    const { target, key } = event;
    const typed = key === "Enter" && target.matches("[type=text], [type=number]");
    if (!typed && target.matches(`${FIELDS}, button, summary`)) return;
    const group = target.closest("[data-keys]");
    const columns = Number(group?.dataset.keys);
    const move = group && { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[key];
    if (typed) this.send(target, target.value);
    else if (key === "Enter" || key === " ") this.choose(target);
    else if (move) {
      const items = [...group.querySelectorAll("[data-value], [data-link]")].filter((item) => item.offsetParent);
      const from = items.indexOf(target === group ? group.querySelector("[aria-current]") : target);
      const item = items[from < 0 ? 0 : from + move];
      item?.setAttribute("tabindex", "-1");
      item?.focus();
    } else return;
    event.preventDefault();
    event.stopPropagation();
  }

  async copy(button) {
    const lines = button.closest("[data-links]").querySelectorAll("[data-copied]");
    const text = [...lines].map((line) => `${line.textContent}\n`).join("");
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
    } catch {
      button.textContent = "The browser blocks copying";
    }
    setTimeout(() => (button.textContent = "Copy"), 1500);
  }
}

if (!customElements.get("cubenb-view")) customElements.define("cubenb-view", CubenbView);

function wakeAll() {
  document.querySelectorAll("cubenb-view").forEach((view) => view.wake());
}

async function initialize({ model }) {
  const key = model.get("key");
  const channel = await model.widget_manager.get_model(key);
  const asking = new Map();
  const retire = () => hosts.delete(key) && wakeAll();
  hosts.set(key, { channel, asking });
  channel.on("msg:custom", (reply) => {
    const view = asking.get(reply.address);
    asking.delete(reply.address);
    view?.receive(reply);
  });
  channel.on("comm_live_update", wakeAll);
  channel.on("destroy", retire);
  wakeAll();
}

async function render({ model, el }) {
  const channel = await model.widget_manager.get_model(model.get("key"));
  const view = document.createElement("cubenb-view");
  view.className = "cnb tex2jax_ignore mathjax_ignore";
  view.dataset.address = model.get("key");
  const draw = () => view.draw(channel.get("html"));
  channel.on("change:html", draw);
  el.append(view);
  draw();
  return () => channel.off("change:html", draw);
}

export default { initialize, render };
