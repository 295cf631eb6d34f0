// The parts of a line of YAML that are shown in a way of their own.

/** An entity in an example: its words, and then what labels them. */
export const ENTITY_MARKUP = /\[([^[\]]+)\](\([^()]+\)|\{[^{}]+\}|\[\s*\{[^[\]]+\}\s*\])/g;

/** What begins the line, and then its value or comment. */
export const KEY_AND_VALUE = /^(\s*(?:[-#] +)?(?:[\w/-]+: +)?)(.*)$/s;
