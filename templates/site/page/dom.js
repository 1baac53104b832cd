// Finding and making elements.

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Text is only ever added as text.
 * @param {string} tag @param {Record<string, unknown>} properties @param {(Node | string)[]} children
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const lists = new Intl.ListFormat("en-GB");
/** @param {string[]} words */
export const listed = (words) => lists.format(words);
