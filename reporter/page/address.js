// Names a kernel in the page's address by what it is, so that a link holds in a report that is sorted or cut otherwise.

import { extentText } from "./format.js";
import { gridText } from "./kernel_rows.js";

/** @import { Configuration, Kernel } from "./model.d.ts" */

/** @param {string} text */
function shortHash(text) {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; ++at) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return (hash >>> 0).toString(16).padStart(8, "0");
}

/** @param {Configuration} configuration */
function configurationHash(configuration) {
  const { block, cluster, registers, shared_bytes, local_bytes, device } = configuration;
  return shortHash(
    [
      gridText(configuration),
      extentText(block),
      extentText(cluster),
      registers,
      shared_bytes,
      local_bytes,
      device,
    ].join(),
  );
}

/**
 * @param {Kernel} kernel
 * @param {Configuration} configuration
 */
export function addressOf(kernel, configuration) {
  return `#kernel-${shortHash(kernel.mangled_name)}.${configurationHash(configuration)}`;
}

/** @param {string} address */
export const namesKernel = (address) => address.startsWith("#kernel-");

/**
 * The places of the kernel and of its configuration. Each is -1 if the report lacks it.
 * @param {Kernel[]} kernels
 * @param {string} address
 * @returns {[number, number]}
 */
export function placesAt(kernels, address) {
  const [, name, shape] = /^#kernel-(\w+)(?:\.(\w+))?$/.exec(address) ?? [];
  const index = name ? kernels.findIndex(({ mangled_name }) => shortHash(mangled_name) === name) : -1;
  const configurations = kernels[index]?.configurations ?? [];
  return [index, shape ? configurations.findIndex((one) => configurationHash(one) === shape) : 0];
}
