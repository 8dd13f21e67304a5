// A plugin for clang-tidy. Its one check reports nothing: it keeps the others out of the system's
// headers, where they would spend most of their time on findings that are then dropped.

#include "clang-tidy/ClangTidyCheck.h"
#include "clang-tidy/ClangTidyModule.h"

namespace {

using namespace clang;
using ast_matchers::MatchFinder;

struct OwnCodeOnly : tidy::ClangTidyCheck {
  using ClangTidyCheck::ClangTidyCheck;

  // The unit is matched before its declarations are walked.
  void registerMatchers(MatchFinder *finder) override {
    finder->addMatcher(ast_matchers::translationUnitDecl(), this);
  }

  void check(const MatchFinder::MatchResult &result) override {
    std::vector<Decl *> own;
    for (Decl *declaration : result.Context->getTranslationUnitDecl()->decls())
      if (declaration->getLocation().isValid() &&
          !result.SourceManager->isInSystemHeader(declaration->getLocation()))
        own.push_back(declaration);
    result.Context->setTraversalScope(own);
  }
};

struct Module : tidy::ClangTidyModule {
  void addCheckFactories(tidy::ClangTidyCheckFactories &factories) override {
    factories.registerCheck<OwnCodeOnly>("lh-own-code-only");
  }
};

const tidy::ClangTidyModuleRegistry::Add<Module> registered("lh", "the scope of lh's checks");

} // namespace
