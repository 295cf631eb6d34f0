// A searchable list of names, which may also take a new one.
import { useLoaded } from "../../lib/parts.js";
import { html, useEffect, useMemo, useRef, useState } from "../../lib/preact.js";

const MOST_SHOWN = 60;
let count = 0;

export const useVocabulary = () => useLoaded("/vocabulary", ["files"]);

/** `noun` names what a new name would be; without it, only the given names can be chosen. */
export function Picker({ label, names, value, onChange, noun, describe = () => "" }) {
  const id = useMemo(() => `teach-picker-${count++}`, []);
  const [query, setQuery] = useState(null); // null while closed
  const [active, setActive] = useState(0);
  const list = useRef();
  const options = query === null ? [] : matches(query.trim(), names, describe, noun);
  useEffect(() => list.current?.children[active]?.scrollIntoView({ block: "nearest" }), [active]);

  const open = (text) => (setQuery(text), setActive(0));
  const choose = (name) => (setQuery(null), onChange(name));
  const onKeyDown = (event) => {
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (move && query === null) open("");
    else if (move) setActive(Math.max(0, Math.min(options.length - 1, active + move)));
    else if (event.key === "Enter" && options[active]) choose(options[active]);
    else if (event.key === "Escape" && query !== null) setQuery(null);
    else return;
    event.preventDefault();
  };
  const onBlur = () =>
    query && options.includes(query.trim()) ? choose(query.trim()) : setQuery(null);
  return html`<div class="teach-picker">
    <input
      role="combobox"
      aria-label=${label}
      aria-autocomplete="list"
      aria-controls=${id}
      aria-expanded=${query !== null}
      aria-activedescendant=${options.length ? `${id}-${active}` : null}
      placeholder=${noun ? `Search, or name a new ${noun}` : "Search"}
      autocomplete="off"
      spellcheck=${false}
      dir="auto"
      value=${query ?? value ?? ""}
      onClick=${() => query === null && open("")}
      onInput=${(event) => open(event.target.value)}
      onKeyDown=${onKeyDown}
      onBlur=${onBlur}
    />
    <ul
      id=${id}
      ref=${list}
      role="listbox"
      tabindex="-1"
      hidden=${query === null}
      onMouseDown=${(event) => event.preventDefault()}
    >
      ${options.map(
        (name, index) =>
          html`<li
            id="${id}-${index}"
            role="option"
            aria-selected=${index === active}
            onClick=${() => choose(name)}
          >
            <span dir="auto">${name}</span>
            <span class="faint" dir="auto"
              >${names.includes(name) ? describe(name) : `new ${noun}`}</span
            >
          </li>`,
      )}
      ${!options.length && html`<li class="faint">${noun ? "Type a name." : "Nothing matches."}</li>`}
    </ul>
  </div>`;
}

function matches(query, names, describe, noun) {
  const words = query.toLowerCase().split(/[\s_]+/);
  const fits = (name) =>
    words.every((word) => `${name} ${describe(name) ?? ""}`.toLowerCase().includes(word));
  const rank = (name) => (name === query ? 0 : name.includes(query) ? 1 : 2);
  const found = names
    .filter(fits)
    .sort((one, other) => rank(one) - rank(other))
    .slice(0, MOST_SHOWN);
  const fresh = query.replace(/\s+/g, "_");
  return noun && fresh && !names.includes(fresh) ? [...found, fresh] : found;
}
