// Saves a figure as it is laid out. The SVG has only rectangles, paths and text, so that programs
// other than browsers open it; the PNG is drawn from it.
(() => {
  "use strict";

  const PNG_SCALE = 2;
  const FONT = "Helvetica, Arial, 'Liberation Sans', sans-serif";
  const rounded = (number) => +number.toFixed(2);

  function shape(tag, attributes, ...children) {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) {
      made.setAttribute(name, typeof value === "number" ? rounded(value) : value);
    }
    made.append(...children);
    return made;
  }

  // From a computed colour, which is rgb(), rgba() or color(srgb), to the form that SVG 1.1 has.
  function paint(property, colour) {
    const [red, green, blue, alpha = 1] = colour.match(/[\d.]+/g)?.map(Number) ?? [0, 0, 0, 0];
    if (!alpha) return { [property]: "none" };
    const channels = [red, green, blue].map((c) => Math.round(colour.startsWith("color") ? 255 * c : c));
    return { [property]: `rgb(${channels})`, ...(alpha < 1 && { [`${property}-opacity`]: alpha }) };
  }

  const font = (style) => ({ "font-size": parseFloat(style.fontSize), "font-weight": style.fontWeight > 500 ? "bold" : "normal" });

  function* boxes(element, style) {
    const { x, y, width, height } = element.getBoundingClientRect();
    const fill = paint("fill", style.backgroundColor);
    const rx = parseFloat(style.borderTopLeftRadius);
    if (fill.fill !== "none") yield shape("rect", { x, y, width, height, rx, opacity: style.opacity, ...fill });
    const [top, left, right] = ["Top", "Left", "Right"].map((side) => parseFloat(style[`border${side}Width`]));
    if (top) yield shape("rect", { x, y, width, height: top, ...paint("fill", style.borderTopColor) });
    if (left) yield shape("rect", { x, y, width: left, height, ...paint("fill", style.borderLeftColor) });
    if (right) yield shape("rect", { x: x + width - right, y, width: right, height, ...paint("fill", style.borderRightColor) });
  }

  // A text for each line into which the browser broke these words.
  function* lines(words, style) {
    const range = new Range();
    const upright = style.writingMode !== "horizontal-tb";
    const boxOf = (from, to) => (range.setStart(words, from), range.setEnd(words, to), range.getBoundingClientRect());
    const starts = [];
    let line;
    for (const { index, 0: letter } of words.data.matchAll(/\S/gu)) {
      const box = boxOf(index, index + letter.length);
      const place = upright ? box.x : box.y;
      if (!starts.length || Math.abs(place - line) > 6) starts.push(index);
      line = place;
    }
    for (const [at, start] of starts.entries()) {
      const text = words.data.slice(start, starts[at + 1]).trimEnd();
      const box = boxOf(start, start + text.length);
      const baseline = 0.35 * parseFloat(style.fontSize);
      const place = upright
        ? { transform: `translate(${rounded(box.x + box.width / 2 + baseline)} ${rounded(box.bottom)}) rotate(-90)` }
        : { x: box.x, y: box.y + box.height / 2 + baseline };
      yield shape("text", { ...place, ...font(style), ...paint("fill", style.color) }, text);
    }
  }

  // A part of a plot, out of its nested and stretched frames and into that of the page.
  function* drawn(element, style) {
    const frame = element.getScreenCTM();
    const placed = (x, y) => [frame.a * x + frame.e, frame.d * y + frame.f].map(rounded);
    const look = { ...paint("fill", style.fill), ...paint("stroke", style.stroke), opacity: style.opacity };
    const stroke = parseFloat(style.strokeWidth);
    if (element.localName === "text") {
      if (!parseFloat(style.fontSize) || !element.getNumberOfChars()) return;
      const start = element.getStartPositionOfChar(0);
      const [x, y] = placed(start.x, start.y);
      const halo = { ...look, "stroke-width": stroke, "stroke-linejoin": "round" };
      if (look.stroke !== "none") yield shape("text", { x, y, ...font(style), ...halo }, element.textContent);
      yield shape("text", { x, y, ...font(style), ...look, stroke: "none" }, element.textContent);
    } else if (element.localName === "line") {
      const { x, y, width } = element.getBBox();
      yield shape("path", { d: `M${placed(x, y)}L${placed(x + width, y)}`, ...look });
    } else if (element.closest("[preserveAspectRatio=none]")) {
      const d = element.getAttribute("d").replace(/([ML])(\S+) ([^ML]+)/g, (_, pen, x, y) => pen + placed(x, y));
      const dashes = style.strokeDasharray.replaceAll("px", "");
      yield shape("path", { d, ...look, "stroke-width": stroke, "stroke-dasharray": dashes, "stroke-linejoin": "round" });
    } else if (frame.a) {
      const transform = `translate(${placed(0, 0)}) scale(${rounded(frame.a)})`;
      yield shape("path", { d: element.getAttribute("d"), transform, ...look, "stroke-width": stroke / frame.a });
    }
  }

  function* traced(element) {
    const style = getComputedStyle(element);
    if (style.display === "none" || element.localName === "title") return;
    if (element.matches("path, line, text")) return yield* drawn(element, style);
    if (element instanceof HTMLElement) yield* boxes(element, style);
    for (const child of element.childNodes) {
      yield* child instanceof Text ? lines(child, style) : traced(child);
    }
  }

  function picture(figure) {
    const copy = figure.cloneNode(true);
    copy.classList.add("c-saving");
    for (const mark of copy.querySelectorAll(".c-sought")) mark.classList.remove("c-sought");
    figure.after(copy);
    const tables = [...copy.querySelectorAll(".c-scroll")];
    const overflow = Math.max(1, ...tables.map((table) => table.scrollWidth / table.clientWidth));
    copy.style.width = `${Math.ceil(copy.offsetWidth * overflow)}px`;
    const { x, y, width, height } = copy.getBoundingClientRect();
    const viewBox = [x, y, width, height].map(rounded).join(" ");
    const made = shape("svg", { width, height, viewBox, "font-family": FONT }, shape("rect", { x, y, width, height, fill: "#fff" }));
    for (const part of traced(copy)) made.append(part);
    copy.remove();
    return `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(made))}`;
  }

  async function rastered(address) {
    const image = Object.assign(new Image(), { src: address });
    await image.decode();
    const size = { width: PNG_SCALE * image.width, height: PNG_SCALE * image.height };
    const canvas = Object.assign(document.createElement("canvas"), size);
    canvas.getContext("2d").drawImage(image, 0, 0, size.width, size.height);
    return canvas.toDataURL();
  }

  for (const button of document.querySelectorAll("[data-save]")) {
    button.hidden = false;
    button.addEventListener("click", async () => {
      const [figure, format] = [button.closest("figure"), button.dataset.save];
      const href = format === "png" ? await rastered(picture(figure)) : picture(figure);
      const download = `${figure.querySelector("h3").textContent}.${format}`;
      Object.assign(document.createElement("a"), { href, download }).click();
    });
  }
})();
