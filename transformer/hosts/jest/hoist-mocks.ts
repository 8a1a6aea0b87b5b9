import type ts from "typescript";
import type { Compiler } from "../../compiler.js";

const HOISTED = new Set(["mock", "unmock", "deepUnmock", "enableAutomock", "disableAutomock"]);

/** Moves a file's `jest.mock` calls above its imports, as Jest expects of every transform. */
export function hoistMocks(ts: Compiler): ts.TransformerFactory<ts.SourceFile> {
  const importsGlobals = (node: ts.Statement): node is ts.ImportDeclaration =>
    ts.isImportDeclaration(node) && (node.moduleSpecifier as ts.StringLiteral).text === "@jest/globals";

  return ({ factory }) =>
    (file) => {
      const renamed = file.statements
        .filter(importsGlobals)
        .flatMap(({ importClause }) => (importClause?.namedBindings as ts.NamedImports | undefined)?.elements ?? [])
        .find(({ propertyName }) => propertyName?.text === "jest");
      const isJest = (node: ts.Expression) =>
        ts.isPropertyAccessExpression(node)
          ? node.name.text === "jest"
          : ts.isIdentifier(node) && node.text === (renamed?.name.text ?? "jest");
      const isMocking = (node: ts.Expression): boolean => {
        const callee = ts.isCallExpression(node) && node.expression;
        if (!callee || !ts.isPropertyAccessExpression(callee) || !HOISTED.has(callee.name.text)) return false;
        return isJest(callee.expression) || isMocking(callee.expression);
      };
      const rankOf = (node: ts.Statement) => {
        if (!ts.isExpressionStatement(node)) return importsGlobals(node) ? 1 : 3;
        if (ts.isStringLiteral(node.expression)) return 0;
        return isMocking(node.expression) ? 2 : 3;
      };
      if (!file.statements.some((node) => rankOf(node) === 2)) return file;
      const statements = file.statements.toSorted((one, other) => rankOf(one) - rankOf(other));
      return factory.updateSourceFile(file, statements);
    };
}
