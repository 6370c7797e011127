/** The command's bundle is a script, which cannot import a module. So this file stays out of it. */
export const importModule = (name: string): Promise<Record<string, unknown>> => import(name);
