/** Node, when it loads the package itself. */

import { nodePlatform } from "./node.js";

export const platform = nodePlatform((name) => require(name.replace(/^\.\//, "../")));
