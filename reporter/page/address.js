// Names a kernel in the page's address by what it is, so that a link holds in a report that is sorted or cut otherwise.

/** @import { Configuration, Kernel } from "./model.d.ts" */

/** @param {string} text */
function shortHash(text) {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; ++at) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return (hash >>> 0).toString(16).padStart(8, "0");
}

/** @param {Configuration} configuration */
function configurationHash({ grid, gridRange, block, cluster, registers, sharedBytes, localBytes, device }) {
  return shortHash([gridRange ?? grid, block, cluster, registers, sharedBytes, localBytes, device].join());
}

/**
 * @param {Kernel} kernel
 * @param {Configuration} configuration
 */
export function addressOf(kernel, configuration) {
  return `#kernel-${shortHash(kernel.mangledName)}.${configurationHash(configuration)}`;
}

/**
 * The places of the kernel, or -1, and of its configuration, or else of its first.
 * @param {Kernel[]} kernels
 * @param {string} address
 * @returns {[number, number]}
 */
export function placesAt(kernels, address) {
  const [, name, shape] = /^#kernel-(\w+)(?:\.(\w+))?$/.exec(address) ?? [];
  const index = name ? kernels.findIndex(({ mangledName }) => shortHash(mangledName) === name) : -1;
  return [
    index,
    Math.max(kernels[index]?.configurations.findIndex((one) => configurationHash(one) === shape) ?? 0, 0),
  ];
}
